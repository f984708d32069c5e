// Markdown to elements. markdown-it escapes raw HTML, DOMPurify checks what it wrote, and only listed attributes are taken over.
import DOMPurify from 'dompurify';
import MarkdownIt from 'markdown-it';
import { h, type ComponentChild } from 'preact';
import { CodeBlock } from './CodeBlock';

const GROUP = 24;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ALLOWED = {
  ALLOWED_TAGS: 'p br hr a em strong s code pre blockquote ul ol li h1 h2 h3 h4 h5 h6 table thead tbody tr th td'.split(' '),
  ALLOWED_ATTR: ['href', 'class', 'style', 'start'],
  RETURN_DOM_FRAGMENT: true as const,
};

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
// Or main.py and README.md would be sites.
parser.linkify.set({ fuzzyLink: false });
// Loading an image would tell its host whatever the model put in the address.
parser.renderer.rules.image = (tokens, index) => {
  const { escapeHtml } = parser.utils;
  const token = tokens[index];
  return `<a href="${escapeHtml(String(token?.attrGet('src') ?? ''))}">Image: ${escapeHtml(token?.content || 'untitled')}</a>`;
};

function toElement(node: Node): ComponentChild {
  if (!(node instanceof HTMLElement)) return node.textContent;
  const tag = node.localName;
  if (tag === 'pre') {
    const language = /^language-(.+)/.exec(node.firstElementChild?.className ?? '')?.[1];
    return <CodeBlock text={node.textContent.replace(/\n$/, '')} language={language} />;
  }
  const children = [...node.childNodes].map(toElement);
  if (tag === 'a') {
    const href = node.getAttribute('href') ?? '';
    return SAFE_LINK.test(href) ? <a href={href} title={href} target="_blank" rel="noopener noreferrer">{children}</a> : <span>{children}</span>;
  }
  if (tag === 'table') return <div class="markdown-table" tabIndex={0}><table>{children}</table></div>;
  // A reply's headings are no part of the page's outline, and may skip levels.
  if (/^h\d$/.test(tag)) return <p class={`markdown-heading ${tag}`}>{children}</p>;
  if (tag === 'ol') return <ol start={Number(node.getAttribute('start') ?? 1)}>{children}</ol>;
  if (tag === 'th' || tag === 'td') return h(node.hasChildNodes() ? tag : 'td', { 'data-align': node.style.textAlign }, children);
  return h(tag, null, children);
}

type Token = ReturnType<typeof parser.parse>[number];

function toElements(tokens: Token[]): ComponentChild[] {
  return [...DOMPurify.sanitize(parser.renderer.render(tokens, parser.options, {}), ALLOWED)?.children ?? []].map(toElement);
}

function offsetOfLine(text: string, line: number): number {
  let offset = 0;
  for (let left = line; left > 0; left--) offset = text.indexOf('\n', offset) + 1;
  return offset;
}

/** Renders a text that grows. A block that is complete is parsed once, so a step costs what the last blocks do. */
export class Renderer {
  private settledText = '';
  /** Full groups of blocks, and the complete blocks that follow them. */
  private groups: ComponentChild[] = [];
  private blocks: ComponentChild[] = [];
  private links: Record<string, unknown> = {};

  render(given: string): ComponentChild {
    const text = given.replace(/\r\n?/g, '\n');
    if (!text.startsWith(this.settledText)) this.forget();

    // These have been laid out, so the browser knows their height and may skip them while they are out of sight.
    while (this.blocks.length >= GROUP) this.groups.push(<div class="markdown-group resting">{this.blocks.splice(0, GROUP)}</div>);

    const rest = text.slice(this.settledText.length);
    const found = { references: { ...this.links } };
    const tokens = parser.parse(rest, found as Parameters<typeof parser.parse>[1]);
    if (this.settledText && Object.keys(found.references).length > Object.keys(this.links).length) {
      // A link's definition may come after its use.
      this.forget();
      return this.render(text);
    }

    // The last block but one can still take in the last: "2" becomes the item "2." of a list.
    const open = tokens.filter(({ level, nesting, map }) => level === 0 && nesting >= 0 && map).at(-2);
    const cut = open ? tokens.indexOf(open) : 0;
    if (cut > 0) {
      const settled = rest.slice(0, offsetOfLine(rest, open?.map?.[0] ?? 0));
      this.settledText += settled;
      this.blocks.push(...toElements(tokens.slice(0, cut)));
      // One that is still being written must not be kept.
      if (settled.includes(']:')) parser.parse(settled, { references: this.links } as Parameters<typeof parser.parse>[1]);
    }
    const blocks = [...this.blocks, ...toElements(tokens.slice(cut))];
    const groups = [...this.groups];
    while (blocks.length > 0) groups.push(<div class="markdown-group">{blocks.splice(0, GROUP)}</div>);
    return groups;
  }

  private forget(): void {
    this.settledText = '';
    this.groups = [];
    this.blocks = [];
    this.links = {};
  }
}
