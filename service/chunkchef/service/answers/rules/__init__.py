"""The rules of `checks`: CEL expressions over an answer.

cel-python parses them, and we evaluate them. Libraries' evaluators refuse `2 * 1.5`, add money as doubles,
cannot say where or by how much a rule failed, and cannot be stopped.
"""

from chunkchef.service.answers.rules.verdicts import check_rules, failed_checks

__all__ = ["check_rules", "failed_checks"]
