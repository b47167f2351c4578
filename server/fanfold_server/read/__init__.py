"""The reads that are not of feeds: lists, exports, status, audits and warming."""
