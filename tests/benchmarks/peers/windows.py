"""What makes two generated texts near duplicates."""


def windows(text):
    letters = text.casefold().replace(" ", "")
    return {letters[start : start + 5] for start in range(len(letters) - 4)}


def similar(first, second):
    a, b = windows(first), windows(second)
    return len(a & b) / len(a | b) >= 0.8
