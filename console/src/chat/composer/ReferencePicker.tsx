import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { query } from '../../server/api';
import { useResource } from '../../server/hooks';
import type { Conversation, Items } from '../../server/types';
import { Dialog, openDialog } from '../../ui/Dialog';
import { Loaded } from '../../ui/Empty';
import { ago } from '../../ui/format';
import { titleOf } from '../conversation';
import { useSettled } from '../useSettled';
import { draftOf, editDraft, report } from './draft';

const REFERENCES_MAX = 4;

function ReferencePicker({ draftKey, onClose }: { draftKey: string; onClose: () => void }): JSX.Element {
  const [text, setText] = useState('');
  const found = useResource<Items<Conversation>>(`/api/v1/conversations${query({ text: useSettled(text.trim()), archived: 'any', limit: 30 })}`);
  const { references } = draftOf(draftKey);
  const eligible = ({ id, statistics }: Conversation): boolean =>
    id !== draftKey && Boolean(statistics.turns) && !references.some(({ conversationId }) => conversationId === id);
  const choose = (chosen: Conversation): void => {
    editDraft(draftKey, { references: [...references, { conversationId: chosen.id, title: titleOf(chosen) }] });
    onClose();
  };

  return (
    <Dialog title="Refer to a reply" onClose={onClose}>
      <p class="muted">The agent gets a copy of that conversation's last completed reply.</p>
      <input class="input" type="search" aria-label="Find a conversation" placeholder="Find a conversation" value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
      <div class="reference-choices">
        <Loaded from={found}>
          {({ items }) => (items.some(eligible)
            ? items.filter(eligible).map((each) => (
              <button key={each.id} type="button" onClick={() => choose(each)}>
                <span class="row"><strong class="grow clip">{titleOf(each)}</strong><span class="muted small">{each.agentName} · {ago(each.updatedAt)}</span></span>
                <span class="muted small clip">{each.preview}</span>
              </button>
            ))
            : <p class="empty muted">{text ? 'No conversation with a reply matches.' : 'No other conversation has a reply yet.'}</p>)}
        </Loaded>
      </div>
    </Dialog>
  );
}

export function pickReference(draftKey: string): void {
  if (draftOf(draftKey).references.length >= REFERENCES_MAX) report(draftKey, `A message can have ${REFERENCES_MAX} references.`);
  else openDialog((close) => <ReferencePicker draftKey={draftKey} onClose={close} />);
}
