SELECT path, position FROM internal.offsets WHERE path IN (SELECT unnest($1))
