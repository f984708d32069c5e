import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { path } from '../../server/api';
import { useResource } from '../../server/hooks';
import { agents, work } from '../../server/live';
import type { Conversation, Schemas } from '../../server/types';
import { change, stopTurn } from '../conversation';
import { Editor } from './Editor';
import { Queue } from './Queue';
import { deliver } from './send';
import { Settings } from './Settings';
import { Usage } from './Usage';

export function Composer({ conversation }: { conversation: Conversation }): JSX.Element {
  const { id, agentId, agentName, own } = conversation;
  const agent = agents.value.find((each) => each.id === agentId);
  const state = work.value[id];
  const running = state?.active ?? false;
  const queue = useResource<Schemas['Queue']>(state ? path`/api/v1/conversations/${id}/queue` : null, { on: [`queue:${id}`] });
  // An executor's queue is not announced, but its length is.
  useEffect(queue.reload, [conversation.source && state?.queued]);

  return (
    <>
      <Queue id={id} items={queue.data?.items ?? []} running={running} onChange={queue.reload} />
      <Editor
        draftKey={id}
        placeholder={running ? 'Steer this turn, or queue for the next' : `Message ${agentName ?? 'the agent'}`}
        turn={running ? { stopping: state?.stopping ?? false, stop: () => stopTurn(id) } : undefined}
        onSend={(whenBusy) => void deliver(id, whenBusy)}
      >
        {agent && <Settings agent={agent} own={own} onChange={(values) => change(id, values)} />}
        <Usage conversation={conversation} />
      </Editor>
    </>
  );
}
