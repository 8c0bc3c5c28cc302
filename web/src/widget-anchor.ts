// Keeps a widget in its output, which JupyterLab may draw later than the widget's model, or anew.

/** With this class, JupyterLab would restyle the widget's headings and tables. */
const PROSE = "jp-RenderedHTMLCommon";

/** Returns how to end it, which brings the output's picture back. */
export function followAnchor(root: HTMLElement, className: string): () => void {
  const anchors = document.getElementsByClassName(className);
  let host: Element | null = null;
  const follow = (): void => {
    const [anchor] = anchors;
    if (root.isConnected || !anchor) return;
    host = anchor.closest(`.${PROSE}`) ?? host;
    host?.classList.remove(PROSE);
    anchor.append(root);
  };
  const changes = new MutationObserver(follow);
  changes.observe(document.body, { childList: true, subtree: true });
  follow();
  return () => {
    changes.disconnect();
    root.remove();
    host?.classList.add(PROSE);
  };
}
