import { compareStyles } from "../compare/view";
import { widget } from "../shared/adapter";
import styles from "./corpus.css";
import { mountCorpus } from "./view";

export default widget(mountCorpus, compareStyles, styles);
