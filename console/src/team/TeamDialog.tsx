import type { Team } from '../server/types';
import { FormDialog, openDialog } from '../ui/Dialog';
import { Field, type Values } from '../ui/Field';
import { changed, editTeam, editTeams, freshId } from './edits';

/** Without a team, it makes one. */
export function openTeamDialog(team?: Team): void {
  const id = freshId();
  const save = ({ name = '', parallel }: Values): Promise<void> => {
    const wanted = { name: name.trim(), parallel: Number(parallel) };
    if (team) return editTeam(team, (latest) => Object.assign(latest, changed<Team>(team, wanted)));
    return editTeams((list) => {
      if (!list.some((each) => each.id === id)) list.push({ id, ...wanted });
    });
  };
  openDialog((close) => (
    <FormDialog title={team ? `Edit ${team.name}` : 'New team'} submit={team ? 'Save' : 'Create'} onClose={close} onSubmit={save}>
      <Field label="Name"><input name="name" required maxLength={80} autocomplete="off" defaultValue={team?.name} /></Field>
      <Field label="Tasks at once" hint="Above 1, the lead must work in a git repository, and each task gets a checkout and a branch.">
        <input name="parallel" type="number" required min={1} max={64} defaultValue={String(team?.parallel ?? 1)} />
      </Field>
    </FormDialog>
  ));
}
