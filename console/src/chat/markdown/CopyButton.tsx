import { Check, Copy } from 'lucide-preact';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { IconButton } from '../../ui/Button';
import { attempt } from '../../ui/toast';

const CONFIRM_MS = 1500;

export function CopyButton({ label, text }: { label: string; text: string }): JSX.Element {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    if (!isSecureContext) throw new Error('the browser lets only pages on HTTPS or localhost copy');
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRM_MS);
  };
  return <IconButton small icon={copied ? Check : Copy} label={copied ? 'Copied' : label} onClick={() => attempt(copy())} />;
}
