floor_sources = files('handlers.c', 'main.c', 'tree.c')
