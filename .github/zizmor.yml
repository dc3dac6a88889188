rules:
  unpinned-uses:
    config:
      policies:
        # Actions are named by version tag. Once they are pinned to commits, delete this file.
        "*": ref-pin
