"""The paper's blind user study (section IV-E): its trials, its ratings and its report."""
