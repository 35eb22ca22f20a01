"""Reading text without a model: words, sentences, dates and secrets."""
