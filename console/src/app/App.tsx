import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { api, describe, token } from '../server/api';
import { Notice } from '../ui/Notice';
import { Shell } from './Shell';
import './app.css';

/** Takes a link's code out of the address, and so out of the history. */
function takeCode(): string | undefined {
  const code = /^#code=(\w+)$/.exec(location.hash)?.[1];
  if (code) history.replaceState(null, '', '/');
  return code;
}

function SignedOut({ problem }: { problem: string | undefined }): JSX.Element {
  return (
    <main class="signed-out">
      <img src="/icon.svg" alt="" width={44} height={44} />
      <h1>Sign in to Muster</h1>
      {problem && <Notice tone="danger">{problem}</Notice>}
      <p class="muted">Run this on the server, and open the link that it prints.</p>
      <pre>muster console</pre>
    </main>
  );
}

export function App(): JSX.Element | null {
  const [code, setCode] = useState(takeCode);
  const [problem, setProblem] = useState<string>();

  useEffect(() => {
    addEventListener('hashchange', () => setCode((last) => takeCode() ?? last));
  }, []);
  useEffect(() => {
    if (!code) return;
    void api.post<{ token: string }>('/api/v1/console/sessions', { code }).then(
      (session) => (token.value = session.token),
      (error: unknown) => setProblem(describe(error)),
    ).then(() => setCode(undefined));
  }, [code]);

  if (code) return null;
  return token.value ? <Shell /> : <SignedOut problem={problem} />;
}
