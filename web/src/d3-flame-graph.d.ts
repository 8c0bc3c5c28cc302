// The part of d3-flame-graph that we use. It comes without types.
declare module "d3-flame-graph" {
  export interface Frame<Data> {
    data: Data;
    children?: Frame<Data>[];
    parent: Frame<Data> | null;
  }

  export interface Graph<Data> {
    (selection: unknown): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    minFrameSize(pixels: number): this;
    inverted(isOn: boolean): this;
    resetHeightOnZoom(isOn: boolean): this;
    transitionDuration(milliseconds: number): this;
    setColorMapper(color: (frame: Frame<Data>) => string): this;
    setLabelHandler(label: (frame: Frame<Data>) => string): this;
    setDetailsElement(node: HTMLElement): this;
    onClick(handle: (frame: Frame<Data>) => void): this;
    zoomTo(frame: Frame<Data>): void;
  }

  export default function flamegraph<Data>(): Graph<Data>;
}
