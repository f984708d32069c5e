import type { Team } from '../server/types';
import { FormDialog, openDialog } from '../ui/Dialog';
import { Field, type Values } from '../ui/Field';
import { changed, editTeam, freshId } from './edits';

export type TaskType = NonNullable<Team['types']>[number];

/** The lead names a type by its id, so that should read like the name. */
function idFor(name: string, { types = [] }: Team): string {
  const slug = name.toLowerCase().match(/[a-z0-9]+/g)?.join('-').slice(0, 30) ?? 'type';
  return types.some(({ id }) => id === slug) ? `${slug}-${freshId()}` : slug;
}

/** Without a type, it adds one. */
export function openTypeDialog(team: Team, type?: TaskType): void {
  const save = ({ name = '', when = '' }: Values): Promise<void> => {
    const wanted = { id: type?.id ?? idFor(name, team), name: name.trim(), when: when.trim() };
    return editTeam(team, (latest) => {
      const found = latest.types?.find(({ id }) => id === wanted.id);
      if (found) Object.assign(found, type ? changed(type, wanted) : wanted);
      else latest.types = [...latest.types ?? [], wanted];
    });
  };
  openDialog((close) => (
    <FormDialog title={type ? `Edit ${type.name ?? type.id}` : 'New task type'} submit={type ? 'Save' : 'Add'} onClose={close} onSubmit={save}>
      <Field label="Name"><input name="name" required maxLength={80} autocomplete="off" defaultValue={type?.name} /></Field>
      <Field label="When to use it" hint="The lead reads this to sort its tasks.">
        <textarea name="when" rows={3} maxLength={1000} defaultValue={type?.when} />
      </Field>
    </FormDialog>
  ));
}
