// Teaches React's JSX about <dibs-check>. It stands apart so that other projects need no React types.
import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { DibsCheckAttributes, DibsCheckElement, DibsResult } from "./index.js";

export type * from "./index.js";

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "dibs-check": DetailedHTMLProps<HTMLAttributes<DibsCheckElement>, DibsCheckElement> &
        DibsCheckAttributes & { "ondibs-result"?: (event: CustomEvent<DibsResult>) => void };
    }
  }
}
