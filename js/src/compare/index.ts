import { widget } from "../shared/adapter";
import { compareAnswers, compareStyles, mountCompare } from "./view";

export default widget(mountCompare, compareAnswers, compareStyles);
