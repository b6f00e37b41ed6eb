// Only Relay's compiler reads this file.

graphql`
  query operationsQuery {
    ...operations_queue
  }
`;

graphql`
  fragment operations_queue on Query
  @argumentDefinitions(count: { type: "Int", defaultValue: 2 }, cursor: { type: "String" })
  @refetchable(queryName: "QueuePageQuery") {
    actionItems(first: $count, after: $cursor) @connection(key: "operations_actionItems") {
      edges {
        node {
          title
          ...operations_item
        }
      }
    }
  }
`;

graphql`
  fragment operations_item on ActionItem @refetchable(queryName: "ItemQuery") {
    open
    hold {
      ...operations_hold
    }
    workspace {
      ...operations_workspace
    }
  }
`;

graphql`
  fragment operations_hold on Hold @refetchable(queryName: "HoldQuery") {
    reason
  }
`;

graphql`
  fragment operations_workspace on Workspace
  @argumentDefinitions(count: { type: "Int", defaultValue: 2 }, cursor: { type: "String" })
  @refetchable(queryName: "WorkspacePageQuery") {
    actionItems(first: $count, after: $cursor) @connection(key: "workspace_actionItems") {
      edges {
        node {
          title
        }
      }
    }
  }
`;
