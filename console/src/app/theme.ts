import { effect } from '@preact/signals';
import { stored } from '../server/storage';

export const THEMES = ['system', 'light', 'dark'] as const;
export const theme = stored<(typeof THEMES)[number]>('theme', 'system', true);

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});
