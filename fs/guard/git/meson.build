fs_sources += files(
  'content.c', 'edits.c', 'git.c', 'layout.c', 'moves.c', 'named.c', 'reach.c', 'recall.c',
  'resolve.c', 'vet.c', 'view.c',
)
