import { createRoot } from "react-dom/client";
import { SignUp } from "./signup.jsx";

const root = /** @type {HTMLElement} */ (document.getElementById("root"));
createRoot(root).render(<SignUp endpoint={root.dataset.endpoint ?? ""} />);
