"""What each kind of event carries, and the sentence that it makes.

Details are stored as JSON under their field names. So never rename a field, and give a new one a default.
"""
