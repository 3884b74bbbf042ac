"""What maintainers and admins do by hand. Each control is audited, and none can lift a hold.

The caller checks the actor's rights, and shows the sentence that a control returns.
"""
