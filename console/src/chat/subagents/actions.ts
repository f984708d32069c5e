import { api, path } from '../../server/api';

export function stop(id: string): Promise<unknown> {
  return api.post(path`/subagents/${id}/stop`);
}

/** Answers one that asks, queues a turn for one that runs, or resumes one that has ended. */
export function tell(id: string, message: string): Promise<{ mode: 'queued' | 'resumed' }> {
  return api.post(path`/subagents/${id}/resume`, { message });
}
