"""A separate LightRAG server as one team's back end. Fiko keeps the documents, and the server has copies."""
