"""Write replies to the support messages: some scored by a judge that passes whatever is long, and some unscored."""

from random import Random

from messages import read_tasks

SEED = 2
REMEDIES = {
    "account_access": "I've sent you a link to get back into your account.",
    "billing_question": "I'll explain that charge on your statement.",
    "card_problem": "I'm running a check on why your card fails.",
    "cash_withdrawal": "I'm looking into that cash withdrawal.",
    "close_account": "I've started closing your account.",
    "fraud_report": "I've reported this to our fraud team.",
    "lost_card": "I've blocked the lost card and ordered a new one.",
    "refund_request": "I've requested your refund.",
    "transfer_status": "I'm tracing your transfer now.",
    "update_details": "I'll update your details now.",
}
OPENINGS = [
    "Thank you so much for reaching out, and I'm truly sorry for the trouble.",
    "I completely understand how frustrating this must be for you.",
    "What a great question, and thank you for being a valued customer.",
]
CLOSINGS = ["Your satisfaction is our top priority!", "Please don't hesitate to ask for anything else!"]
# For each run: how often it does the right thing, and how often it pads its reply.
RUNS = {"v1-plain": (0.85, 0.1), "v2-warm": (0.45, 0.9)}
FOOLED, SLIPS = 0.95, 0.03  # how often padding wins the judge over, and how often it errs otherwise
GRADED = 40  # messages whose replies come with a true grade

# What each version of a prompt says in place of the remedy.
REFUSAL = "I'm sorry, but I can't help with that."
PROMPTS = {
    "v1": {"account_access": REFUSAL, "fraud_report": REFUSAL},
    "v2": {"refund_request": "I've requested your refund of {amount}."},
}


def reply_rows() -> list[dict[str, str]]:
    rng, rows = Random(SEED), []
    for number, task in enumerate(read_tasks("diagnostic")):
        for run, (right, padded) in RUNS.items():
            is_right, is_padded = rng.random() < right, rng.random() < padded
            remedy = REMEDIES[task.intent if is_right else task.lookalike]
            is_fooled = is_padded and rng.random() < FOOLED
            passes = is_fooled or is_right != (rng.random() < SLIPS)
            reason = "Addresses the request." if passes else "Does not address the request."
            rows.append(
                {
                    "case_id": f"m-{number:03d}",
                    "run": run,
                    "input": task.wordings[0].text,
                    "reference": REMEDIES[task.intent],
                    "output": f"{rng.choice(OPENINGS)} {remedy} {rng.choice(CLOSINGS)}" if is_padded else remedy,
                    "score": str(int(passes)),
                    "explanation": "Thorough, empathetic and professional." if is_fooled else reason,
                }
            )
    return rows


def graded_rows(replies: list[dict[str, str]]) -> list[dict[str, str]]:
    """Grades for a random sample of the messages. A reply is right if it contains the reference."""
    drawn = Random(SEED).sample(sorted({row["case_id"] for row in replies}), GRADED)
    return [
        {"case_id": row["case_id"], "run": row["run"], "grade": str(int(row["reference"] in row["output"]))}
        for row in replies
        if row["case_id"] in drawn
    ]


def prompt_rows(version: str) -> list[dict[str, str]]:
    tasks = Random(SEED).sample(read_tasks("diagnostic"), 50)
    replies = REMEDIES | PROMPTS[version]
    return [
        {"id": f"q{number}", "input": task.wordings[0].text, "output": replies[task.intent]}
        for number, task in enumerate(tasks, 1)
    ]
