import { render } from "preact";
import type { Report } from "./data";
import { Page } from "./page";

const report: Report = JSON.parse(document.getElementById("data")?.textContent ?? "");
const root = document.getElementById("page");
if (root) render(<Page report={report} />, root);
