"""The use cases that pages, commands and the API share, and every background job."""
