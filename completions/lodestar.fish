complete --keep-order --exclusive --command lodestar --arguments "(LODESTAR_COMPLETE=fish lodestar -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
