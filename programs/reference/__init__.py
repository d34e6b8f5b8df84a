"""The plain meaning of a program, which shares no logic with the engine: enumeration and sampling."""
