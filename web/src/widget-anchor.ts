// Keeps a widget in its output, which JupyterLab may draw later than the widget's model, or anew.

/** Returns how to end it, which brings the output's picture back. */
export function followAnchor(root: HTMLElement, className: string): () => void {
  const anchors = document.getElementsByClassName(className);
  const follow = (): void => {
    if (!root.isConnected) anchors[0]?.append(root);
  };
  const changes = new MutationObserver(follow);
  changes.observe(document.body, { childList: true, subtree: true });
  follow();
  return () => {
    changes.disconnect();
    root.remove();
  };
}
