"""The SQL files, installed as `checkrein_sql`."""
