fs_sources += files(
  'claims.c', 'edit.c', 'folding.c', 'guard.c', 'inodes.c', 'judge.c', 'move.c', 'names.c',
  'quota.c', 'read.c', 'scan.c', 'spared.c',
)
subdir('git')
