"""The follow-up manager: which of request, offer, confirm, select and bye comes next."""
