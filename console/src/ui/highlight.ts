// Highlighting, as elements and never as markup. Import this lazily: the grammars are large.
import core from 'highlight.js/lib/common';
import dockerfile from 'highlight.js/lib/languages/dockerfile';
import { h, type ComponentChild } from 'preact';

/** Some grammars take quadratic time on text that is made for it. */
const TEXT_MAX = 100_000;
const LINE_MAX = 2000;

/** What highlight.js 11 builds on its way to HTML. */
type Token = string | { scope?: string; children: Token[] };

core.registerLanguage('dockerfile', dockerfile);
core.registerAliases(['vue', 'svelte', 'htm'], { languageName: 'xml' });

function toElement(token: Token): ComponentChild {
  if (typeof token === 'string') return token;
  return h('span', { class: token.scope && `is-${token.scope.split(/[.:]/)[0] ?? ''}` }, token.children.map(toElement));
}

/** The text as it is, if the language is unknown or the text too long. */
export function highlight(text: string, language: string): ComponentChild {
  if (!core.getLanguage(language) || text.length > TEXT_MAX || text.split('\n').some((line) => line.length > LINE_MAX)) return text;
  const result = core.highlight(text, { language, ignoreIllegals: true });
  return result.errorRaised ? text : toElement((result._emitter as unknown as { rootNode: Token }).rootNode);
}
