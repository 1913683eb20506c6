import { widget } from "../shared/adapter";
import { corpusAnswers } from "./answers";
import { corpusStyles, mountCorpus } from "./view";

export default widget(mountCorpus, corpusAnswers, corpusStyles);
