// A draft's attachments and references.
import { FileText, Quote, X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { IconButton } from '../../ui/Button';
import { bytes } from '../../ui/format';
import { blobOf, draftOf, editDraft, type Attachment, type Draft } from './draft';

function Thumbnail({ image }: { image: Attachment }): JSX.Element {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = blobOf(image).then((blob) => blob && URL.createObjectURL(blob));
    void made.then(setUrl);
    return () => void made.then((old) => old && URL.revokeObjectURL(old));
  }, [image.id]);
  return <img src={url} alt="" />;
}

function Chip({ name, about, onRemove, children }: {
  name: string; about: string; onRemove: () => void; children: ComponentChildren;
}): JSX.Element {
  return (
    <li>
      <span class="draft-chip-icon">{children}</span>
      <span class="grow"><span class="clip" title={name}>{name}</span><span class="muted">{about}</span></span>
      <IconButton small icon={X} label={`Remove ${name}`} onClick={onRemove} />
    </li>
  );
}

export function Chips({ draftKey, onRemoved }: { draftKey: string; onRemoved: () => void }): JSX.Element | null {
  const { attachments, references } = draftOf(draftKey);
  const keep = (values: Partial<Draft>): void => {
    editDraft(draftKey, values);
    onRemoved();
  };
  if (attachments.length + references.length === 0) return null;
  return (
    <ul class="draft-chips" aria-label="Attached">
      {attachments.map((each) => (
        <Chip key={each.id} name={each.name} about={bytes(each.size)} onRemove={() => keep({ attachments: attachments.filter((other) => other !== each) })}>
          {each.mediaType ? <Thumbnail image={each} /> : <FileText size={16} aria-hidden />}
        </Chip>
      ))}
      {references.map((each) => (
        <Chip key={each.conversationId} name={each.title} about="Last reply" onRemove={() => keep({ references: references.filter((other) => other !== each) })}>
          <Quote size={16} aria-hidden />
        </Chip>
      ))}
    </ul>
  );
}
