/** A description, as the server renders it: with no raw HTML, and links only to the web or mail. */
export function Markdown({ html, className = "" }: { html?: string; className?: string }) {
  if (!html) return null;
  // biome-ignore lint/security/noDangerouslySetInnerHtml: see above
  return <div className={`markdown ${className}`} dangerouslySetInnerHTML={{ __html: html }} />;
}
