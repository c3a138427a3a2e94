language: python
