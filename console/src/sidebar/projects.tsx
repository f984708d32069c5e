// Adding, editing and removing projects, and making worktrees.
import { GitBranch, Pencil, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { go } from '../app/router';
import { api, path } from '../server/api';
import { refresh } from '../server/live';
import type { Project } from '../server/types';
import { confirm, FormDialog, openDialog } from '../ui/Dialog';
import { Field } from '../ui/Field';
import type { MenuItem } from '../ui/Menu';

const NAME_MAX = 40;

async function startIn(made: Promise<Project>): Promise<void> {
  const { id } = await made;
  await refresh();
  go('new', id);
}

function ProjectDialog({ project, onClose }: { project?: Project; onClose: () => void }): JSX.Element {
  const [cwd, setCwd] = useState(project?.cwd ?? '');
  const folder = cwd.split('/').findLast(Boolean)?.slice(0, NAME_MAX);
  return (
    <FormDialog
      title={project ? 'Edit project' : 'Add a project'} submit={project ? 'Save' : 'Add project'} onClose={onClose}
      onSubmit={({ name = '' }) => {
        const values = { name: name.trim() || folder, ...(cwd !== project?.cwd && { cwd }) };
        return project ? api.patch(path`/api/v1/projects/${project.id}`, values) : startIn(api.post('/api/v1/projects', values));
      }}
    >
      <Field label="Directory" hint="An existing directory on the server. The project's conversations work there.">
        <input required spellcheck={false} autocapitalize="off" placeholder="/home/you/code/app" value={cwd} onInput={({ currentTarget }) => setCwd(currentTarget.value)} />
      </Field>
      <Field label="Name"><input name="name" maxLength={NAME_MAX} placeholder={folder} defaultValue={project?.name} /></Field>
    </FormDialog>
  );
}

function WorktreeDialog({ project, onClose }: { project: Project; onClose: () => void }): JSX.Element {
  const [mode, setMode] = useState('new');
  return (
    <FormDialog
      title={`New worktree of ${project.name}`} submit="Make worktree" onClose={onClose}
      onSubmit={(values) => startIn(api.post(
        path`/api/v1/projects/${project.id}/worktrees`, Object.fromEntries(Object.entries(values).filter(([, value]) => value)),
      ))}
    >
      <p class="muted">A branch is checked out apart from the main checkout, and becomes a project of its own.</p>
      <Field label="Branch"><input name="branch" required maxLength={200} spellcheck={false} autocapitalize="off" placeholder="fix-login" /></Field>
      <Field label="Kind">
        <select name="mode" value={mode} onChange={({ currentTarget }) => setMode(currentTarget.value)}>
          <option value="new">Make a new branch</option>
          <option value="existing">Use an existing branch</option>
        </select>
      </Field>
      {mode === 'new' && <Field label="Start from"><input name="from" maxLength={200} spellcheck={false} autocapitalize="off" placeholder="HEAD" /></Field>}
      <Field label="Project name" hint="The branch's, unless you give one."><input name="name" maxLength={NAME_MAX} /></Field>
    </FormDialog>
  );
}

export function addProject(): void {
  openDialog((close) => <ProjectDialog onClose={close} />);
}

export function projectActions(project: Project): MenuItem[] {
  const remove = (): void => confirm(
    `Remove ${project.name}?`, 'Its conversations are archived, and cannot go on. The directory stays as it is.', 'Remove',
    () => api.delete(path`/api/v1/projects/${project.id}`),
  );
  return [
    { label: 'Edit', icon: Pencil, run: () => openDialog((close) => <ProjectDialog project={project} onClose={close} />) },
    { label: 'New worktree', icon: GitBranch, run: () => openDialog((close) => <WorktreeDialog project={project} onClose={close} />) },
    { label: 'Remove', icon: Trash2, danger: true, run: remove },
  ];
}
