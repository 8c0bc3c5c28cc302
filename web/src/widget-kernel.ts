// Notices that the kernel behind a widget has died, or has been shut down or restarted.

interface Signal {
  connect(listener: () => void): void;
  disconnect(listener: () => void): void;
}

/** The part of JupyterLab's connection to a kernel that we use. Other front ends may lack it. */
export interface Kernel {
  status?: string;
  isDisposed?: boolean;
  statusChanged?: Signal;
  disposed?: Signal;
}

const ENDED = ["dead", "restarting", "autorestarting", "terminating"];

/** Returns how to stop watching. */
export function whenKernelEnds(kernel: Kernel | null | undefined, react: () => void): () => void {
  const signals = [kernel?.statusChanged, kernel?.disposed];
  const check = (): void => {
    if (kernel?.isDisposed || ENDED.includes(kernel?.status ?? "")) react();
  };
  signals.forEach((signal) => signal?.connect(check));
  return () => signals.forEach((signal) => signal?.disconnect(check));
}
