// Where the panel was, in each of the conversations that were last shown in it.
import { stored } from '../server/storage';

export interface Place {
  file?: string;
  terminal?: string;
  /** As typed in the preview's address line. */
  address?: string;
  /** The terminal that the preview's server runs in; empty for the conversation's own toolbox. */
  source?: string;
}

const KEPT = 30;
const places = stored<[string, Place][]>('panel.places', []);

export function placeOf(id: string): Place {
  return places.value.find(([key]) => key === id)?.[1] ?? {};
}

export function moveTo(id: string, change: Place): void {
  places.value = [...places.value.filter(([key]) => key !== id).slice(1 - KEPT), [id, { ...placeOf(id), ...change }]];
}
