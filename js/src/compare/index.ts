import { widget } from "../shared/adapter";
import { compareStyles, mountCompare } from "./view";

export default widget(mountCompare, compareStyles);
