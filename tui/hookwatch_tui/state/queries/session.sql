SELECT {columns} FROM {table} WHERE session_id = $session
