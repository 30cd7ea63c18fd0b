"""Photos. Each format's module is imported when first needed, to keep start-up short."""
