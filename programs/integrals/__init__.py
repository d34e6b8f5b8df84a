"""Programs with continuous values: closed forms where there are any, and proved digits for the rest."""
