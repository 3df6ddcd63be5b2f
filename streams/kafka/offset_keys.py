"""How a store names the sink's offsets: by the topic's id, since a topic made anew starts its offsets again."""


def offset_key(topic_id: str, partition: int) -> str:
    return f"{topic_id}/{partition}"


def topic_id_in(key: str) -> str:
    return key.rpartition("/")[0]
