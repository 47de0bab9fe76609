"""The models as they were published: exact grounding, and the caption classifier."""
