# `evalhouse build` sets EVALHOUSE_PRIVATE to the workspace's .evalhouse folder, and
# EVALHOUSE_DBT_MEMORY to the limit that core/storage/memory.py gives it. EVALHOUSE_RAW differs
# only while a shard derives traces that it has borrowed. None is needed to parse the project.
evalhouse:
  target: workspace
  outputs:
    workspace:
      type: duckdb
      path: "{{ env_var('EVALHOUSE_PRIVATE', '.evalhouse') }}/warehouse.duckdb"
      attach:
        - path: "{{ env_var('EVALHOUSE_PRIVATE', '.evalhouse') }}/{{ env_var('EVALHOUSE_RAW', 'raw') }}.duckdb"
          alias: raw
          read_only: true
        - path: "{{ env_var('EVALHOUSE_PRIVATE', '.evalhouse') }}/scratch.duckdb"
          alias: scratch
          options: {row_group_size: 40960}
      threads: 1 # DuckDB already uses every core within a model
      config_options:
        autoinstall_known_extensions: false
        autoload_known_extensions: false
        storage_compatibility_version: v1.2.0
      settings:
        TimeZone: UTC
        memory_limit: "{{ env_var('EVALHOUSE_DBT_MEMORY', '1GB') }}"
        preserve_insertion_order: false
        block_allocator_memory: 1GB
