"""What people usually call their columns. Names are `text.plain_name`s, the likeliest first."""

import re

from triage.metric_names import convention

_ROLES = {
    "case_id": "case_id caseid id sample_id example_id question_id item_id instance_id doc_id test_id problem_id"
    " prompt_id query_id task_id qid uid uuid unique_id case idx index row_id nr",
    "run": "run run_name model model_name system system_name run_id model_id variant experiment checkpoint agent"
    " modell modelo modèle modello модель 模型 モデル",
    "input": "input question prompt query problem text instruction messages inputs input_text sentence utterance",
    "choices": "choices options",
    "reference": "reference references label target targets gold gold_label gold_answer ground_truth groundtruth"
    " expected expected_output expected_answer correct_answer reference_answer true_label y_true truth ideal"
    " answer_key y_test y_val y_valid true_labels relevant_ids relevant_docs qrels"
    " wahrheit vérité 真实标签 answers answer",
    "output": "output prediction pred predicted response completion model_output model_answer model_response"
    " predicted_label predicted_answer y_pred generation generated_text actual_output hypothesis solution"
    " outputs predictions responses predicted_labels predicted_tags hyp asr_output transcription retrieved_ids"
    " retrieved_docs retrieved ranked_ids recommendations forecast yhat y_hat"
    " vorhersage prédiction predicción prediccion 预测标签",
    "score": "score is_correct correct passed pass success accuracy acc exact_match em resolved grade reward scores",
    "repeat": "repeat epoch trial attempt repetition rep seed",
    "error": "error exception error_message",
    "group": "group group_id cluster cluster_id family family_id",
    "parents": "parents parent parent_id parent_ids derived_from",
    "role": "role",
    "suite": "suite",
}
ROLES = {role: names.split() for role, names in _ROLES.items()}
KNOWN = {name for names in ROLES.values() for name in names}

CASE_ROLES = ("input", "choices", "reference", "group", "parents", "role")
RESULT_ROLES = ("run", "output", "score", "repeat", "error")
SUBSET = "triage_subset"  # the column that marks an export of only some cases, and holds that export's name
QUEUE = "triage_queue"  # in a queue's export, the columns from this one up to `SUBSET` are results, and no fields


# Words that may stand anywhere in a name, by what they say about its column. Each is a pattern.
_WORDS = {
    # It tells what a run did, even when there is no second run to disagree with it.
    "outcome": "explanation rationale reasoning transcript trace judge[a-z]* grader verdict feedback critique finish"
    " stop status outcome result errors? failure outputs? responses? predictions? predicted pred completion extracted"
    " scores? correct passed timestamp",
    "reason": "explanation reason rationale feedback critique justification",
    # These two name a column that repeats the start or the end of a conversation.
    "reply": "final reply",
    "request": "task goal objective request question query instruction",
    "verdict": "verdict judge?ment judged? graded? grading outcome result eval evaluation",
    # It describes a case, so is neither a run nor a score.
    "trait": "difficulty level year weight risk priority severity index idx id number fold version is has",
    # It sums up the runs of a wide table.
    "summary": "any both mean avg average total sum best winner correct passed scores? accuracy",
    # These two name a run, so no true value. What people save of an estimator is mostly its predictions.
    "model": r"model system run ^[a-d]$ v\d+ \d+b baseline base ours previous old new before after candidate"
    " (fine)?tuned ensemble (chat)?gpt o[134] claude opus sonnet haiku gemini gemma llama mi[sx]tral qwen"
    " deepseek phi grok whisper wav2vec rag cot (zero|few)_?shot sft dpo rlhf lora",
    "estimator": "(ro|de|distil)?berta? resnet vit cnn lstm mlp nn knn svm svc nb bayes lr logreg logistic linear ridge"
    " lasso rf (random)?forest (decision)?tree xgb(oost)? lgbm? lightgbm catboost gbm",
    # `judge_score` and `human_score` are two scores of one run, and `raw_output` is no run called raw.
    "no run": "judge human llm model raw final parsed extracted total overall mean avg is max min num n gold true"
    " expected reference target clean normalized any both",
    # An id that is no case's: that of one call to a model, or of a class.
    "other id": "request response completion generation prediction pred output result trace span call session job"
    " batch log run label class target answer",
    # As the last word, it names something. Its digits are no quantity: version 1.10 is not 1.1.
    "identifier": "id sha sha1 sha256 hash commit rev revision version build branch",
    "sample": "sample completion generation rollout try repeat trial attempt seed epoch",
    "probability": "probas? probs? probability probabilities softmax",
    # A conversation that was given to the run, and not held by it.
    "prompt": "few_?shots? examples? demonstrations? contexts? history prefix template",
    # A name such as `pred_label` or `gt` is a word for whose answer it is, and any words for an answer.
    "answer": "y labels? class category answers? text value outputs? responses? completion reply summary choice",
    "predicted": "preds? predicted predictions? generated fitted hat yhat ypred",
    "maker": "llm model ai assistant bot",
    "reference": "gt gold golden true ytrue truth ground expected target reference ref ideal desired",
    "either": "actual observed",
}
PATTERNS = {kind: "|".join(words.split()) for kind, words in _WORDS.items()}
_FINDERS = {kind: re.compile(rf"(?<![a-z])({pattern})(?![a-z])") for kind, pattern in PATTERNS.items()}
TASK = re.compile(r"(sub_?)?(task|subject|dataset|benchmark|suite|subset|split|category)(_name|_id)?")
# A file or folder whose name says nothing about which run it holds.
GENERIC = re.compile(
    r"((results?|predictions?|preds?|outputs?|out|scores?|scored|evals?|evaluations?|responses|generations|completions"
    r"|answers|samples|metrics|data|logs?|test|final|all)([_.]|$))+"
)


def has(kind: str, name: str) -> bool:
    """Whether a name has a word of some kind."""
    return bool(_FINDERS[kind].search(name))


def is_word(kind: str, word: str) -> bool:
    return bool(_FINDERS[kind].fullmatch(word))


def side(name: str) -> str | None:
    """`output` or `reference` for a name that says so in each of its words, and `either` for `actual`."""
    words = [word for word in name.split("_") if word and not is_word("answer", word)]
    # These name the model or a source, and no answer.
    if not words or re.fullmatch(rf"(({PATTERNS['maker']})_?)+(class|category|choice)?|ref|ground", name):
        return None
    if all(is_word("predicted", word) or is_word("maker", word) for word in words):
        return "output"
    return next((kind for kind in ("reference", "either") if all(is_word(kind, word) for word in words)), None)


def is_model(name: str) -> bool:
    return has("model", name) or has("estimator", name)


def is_verdict(name: str) -> bool:
    """`judge_verdict` or `is_right`, but not `in_eval`."""
    is_last = is_word("verdict", name.rpartition("_")[2]) and not name.startswith(("is_", "has_", "in_"))
    return is_last or name in ("right", "is_right", "was_right")


def is_reason(name: str) -> bool:
    """Whether a detail says why a judge gave its score: `explanation` or `judge_reasoning`, but not `stop_reason`."""
    is_judges = name.startswith(("judge", "grader")) and (has("reason", name) or name.endswith("reasoning"))
    return is_judges or is_word("reason", name)


def is_prediction(name: str) -> bool:
    """Whether a name says that its column is what was predicted, so that an object in it is one answer."""
    return name in ("output", "response") or (side(name) == "output" and has("predicted", name))


def is_output_beside_reference(name: str) -> bool:
    """Names that mean the output only where there is a reference and no other output."""
    return (
        name in ("answer", "extracted", "retrieved", "ranking", "ranked", "recommended", "top_k")
        or side(name) == "either"
    )


def may_be_output(name: str) -> bool:
    """True also for `gpt4_output` and `predicted_intent`, which may be one of several runs."""
    first, _, rest = name.partition("_")
    is_about_output = convention(rest) or has("trait", rest) or rest in ("at", "on", "by", "date")
    is_predicted = is_word("predicted", first) and not is_about_output
    return is_predicted or side(name) == "output" or name.rpartition("_")[2] in ROLES["output"]


def is_twin(name: str, output: str) -> bool:
    """`intent` or `gold_intent` beside `predicted_intent`."""
    (whose, _, subject), (given, _, predicted) = name.partition("_"), output.partition("_")
    if name == predicted:
        return is_word("predicted", given)
    return bool(subject) and side(whose) in ("reference", "either") and subject == predicted


def is_reference_beside(name: str, output: str) -> bool:
    """Names that mean the reference only beside an output."""
    is_spoken = output in ("hypothesis", "hyp", "transcription", "asr_output") and name == "transcript"
    is_usual = name in ("y", "ref", "labels", "relevant", "obs") or side(name) == "either"
    return is_usual or is_spoken or is_twin(name, output)


def is_score(name: str) -> bool:
    found = convention(name)
    return found is not None and found.kind == "score"


def is_measure(name: str) -> bool:
    found = convention(name)
    return found is not None and found.kind == "measure"
