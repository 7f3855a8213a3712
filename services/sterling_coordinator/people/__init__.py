"""Who may use Sterling: invitations, roles and tokens."""
