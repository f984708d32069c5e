// As in common/platforms.c.

export const PLATFORMS: Record<string, { title: string; secrets: string[] } | undefined> = {
  telegram: { title: 'Telegram', secrets: ['token'] },
  whatsapp: { title: 'WhatsApp', secrets: ['token', 'app-secret', 'verify-token'] },
};

export function credentialOf(channel: string, secret: string): string {
  return `channel:${channel}:${secret}`;
}

/** What is read of Dash's record of a channel. */
export interface ChannelConfig {
  name: string;
  adapter: string;
  public?: boolean;
  routing: { agentId: string }[];
}
